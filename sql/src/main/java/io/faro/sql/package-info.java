/** Internal. Rules that make Spark SQL's exchanges carry and sort less. */
package io.faro.sql;
