package io.faro.spark.ui;

import org.apache.spark.scheduler.SparkListenerEvent;

/**
 * A hash join has taken the place of a merge join. Only stored event logs have this, in place of a
 * {@link RuleEvent}. They name the class, so the names of the class and its fields must stay.
 *
 * @param query the id of the SQL execution
 */
public record HashJoinEvent(long query) implements SparkListenerEvent {}
