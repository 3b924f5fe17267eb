/** Internal. Decimal arithmetic on integers. */
package io.faro.sql.decimal;
