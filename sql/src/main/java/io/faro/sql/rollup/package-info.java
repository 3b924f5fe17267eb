/** The rule {@link io.faro.sql.rollup.Rollups}. */
package io.faro.sql.rollup;
