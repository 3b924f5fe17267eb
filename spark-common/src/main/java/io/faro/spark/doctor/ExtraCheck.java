package io.faro.spark.doctor;

import java.util.List;

/** Checks that another jar brings, as a service. */
public interface ExtraCheck {
  List<Finding> run();
}
