/** Internal. What both rules need to know about plans and expressions. */
package io.faro.sql.plan;
