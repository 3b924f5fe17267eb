/** Internal. The expressions and operators with which a join filter runs. */
package io.faro.sql.expression;
