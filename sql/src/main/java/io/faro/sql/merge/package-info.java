/** The rule {@link io.faro.sql.merge.MergedScans}. */
package io.faro.sql.merge;
