/** Internal. The settings of the SQL rules. */
package io.faro.sql.conf;
