package io.faro.shuffle.ui;

import io.faro.spark.ui.RuleEvent;
import org.apache.spark.deploy.history.EventFilter;
import org.apache.spark.deploy.history.EventFilterBuilder;
import org.apache.spark.scheduler.SparkListener;
import org.apache.spark.scheduler.SparkListenerEvent;
import scala.Option;
import scala.PartialFunction;
import scala.runtime.AbstractPartialFunction;

/** Lets a History Server drop Faro's events with the finished jobs, when it compacts a log. */
public final class CompactionFilter extends SparkListener
    implements EventFilterBuilder, EventFilter {
  @Override
  public EventFilter createFilter() {
    return this;
  }

  @Override
  public Option<FilterStatistics> statistics() {
    return Option.empty();
  }

  @Override
  public PartialFunction<SparkListenerEvent, Object> acceptFn() {
    return new AbstractPartialFunction<SparkListenerEvent, Object>() {
      @Override
      public boolean isDefinedAt(SparkListenerEvent event) {
        return event instanceof FaroEvent
            || event instanceof OriginsEvent
            || EarlierLogs.upgraded(event) instanceof RuleEvent;
      }

      @Override
      public Object apply(SparkListenerEvent event) {
        return false;
      }
    };
  }
}
