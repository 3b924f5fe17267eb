/** The rule {@link io.faro.sql.exchange.SharedShuffles}. */
package io.faro.sql.exchange;
