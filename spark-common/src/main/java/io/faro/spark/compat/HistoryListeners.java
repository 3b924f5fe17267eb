package io.faro.spark.compat;

import org.apache.spark.SparkConf;
import org.apache.spark.scheduler.SparkListener;
import org.apache.spark.status.ElementTrackingStore;

/** A History Server plugin's method with Scala 2.12's return type. Both give a bridge. */
public interface HistoryListeners {
  scala.collection.Seq<SparkListener> createListeners(SparkConf conf, ElementTrackingStore store);
}
