package io.faro.shuffle.memory;

import scala.Product2;
import scala.Tuple2;

/** Deserialised records on the heap, as entries that are numbered from 0. */
public interface Records<K, V, C> {
  /** Adds a record, or merges it into an entry. Returns the entry's number. */
  int insert(Product2<K, V> record);

  int size();

  Tuple2<K, C> get(int entry);

  /** The heap that the container takes beside its keys and values, with its room for sorting. */
  long overheadBytes();
}
