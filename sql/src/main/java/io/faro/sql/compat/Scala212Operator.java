package io.faro.sql.compat;

import org.apache.spark.rdd.RDD;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.SortOrder;

/** Makes the compiler add these methods with the return types that they have in Scala 2.12. */
interface Scala212Operator {
  scala.collection.Seq<Attribute> output();

  scala.collection.Seq<SortOrder> outputOrdering();

  scala.collection.Seq<RDD<InternalRow>> inputRDDs();
}
