/**
 * Aggregates within each task, in Spark's own operators, whose results a later aggregate merges.
 */
package io.faro.sql.partial;
