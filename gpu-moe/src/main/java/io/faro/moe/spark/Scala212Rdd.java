package io.faro.moe.spark;

import org.apache.spark.Dependency;

/** Makes the compiler add this method with the return type that it has in Scala 2.12. */
interface Scala212Rdd {
  scala.collection.Seq<Dependency<?>> getDependencies();
}
