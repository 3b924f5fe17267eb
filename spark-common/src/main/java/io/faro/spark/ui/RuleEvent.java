package io.faro.spark.ui;

import io.faro.spark.metrics.SqlNames;
import org.apache.spark.scheduler.SparkListenerEvent;

/**
 * What a SQL rule has decided at one place of a query. Event logs store this as JSON under the
 * class's name, so the names of the class, its fields and the outcomes must stay.
 *
 * @param query the id of the SQL execution, or {@link SqlNames#NO_QUERY}
 * @param rule the last part of the rule's setting, such as {@code joinFilters}
 * @param subject what the rule makes there, such as "filter on `orders`"
 */
public record RuleEvent(long query, String rule, String outcome, String subject, String reason)
    implements SparkListenerEvent {
  public static final String FIRED = "fired";
  public static final String DECLINED = "declined";

  /** It had fired, and was undone while the query ran. */
  public static final String GAVE_UP = "gaveUp";

  public String sentence() {
    String start =
        switch (outcome) {
          case FIRED -> "A ";
          case GAVE_UP -> "Gave up the ";
          default -> "No ";
        };
    return start + subject + ": " + reason + ".";
  }
}
