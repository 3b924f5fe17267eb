/** Internal. The sort by encoded keys. */
package io.faro.sql.sort;
