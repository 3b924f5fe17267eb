package io.faro.sql.compat;

import org.apache.hadoop.fs.Path;

/** Makes the compiler add this method with the return type that it has in Scala 2.12. */
interface Scala212FileIndex {
  scala.collection.Seq<Path> rootPaths();
}
