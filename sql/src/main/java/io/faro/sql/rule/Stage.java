package io.faro.sql.rule;

import java.util.concurrent.atomic.AtomicLong;
import org.apache.spark.SparkContext;

/**
 * What a rule is given while it changes a stage.
 *
 * @param reservedBytes what a task's operators that cannot spill have been promised so far
 */
public record Stage(SparkContext context, boolean isForced, AtomicLong reservedBytes) {}
