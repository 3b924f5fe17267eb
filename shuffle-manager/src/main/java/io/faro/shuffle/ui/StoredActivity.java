package io.faro.shuffle.ui;

import com.fasterxml.jackson.annotation.JsonIgnore;
import org.apache.spark.util.kvstore.KVIndex;

/** The one entry that Faro keeps in a History Server's store for an application. */
public record StoredActivity(Activity activity) {
  static final String ID = "faro";

  @KVIndex
  @JsonIgnore
  public String id() {
    return ID;
  }
}
