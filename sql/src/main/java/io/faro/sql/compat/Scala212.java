package io.faro.sql.compat;

import org.apache.hadoop.fs.Path;
import org.apache.spark.rdd.RDD;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.SortOrder;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.execution.SparkPlan;

/** These make the compiler add methods with the return types that they have in Scala 2.12. */
interface Scala212 {
  interface Listing {
    scala.collection.Seq<Path> rootPaths();
  }

  interface Strategy {
    scala.collection.Seq<SparkPlan> apply(LogicalPlan node);
  }

  interface Operator {
    scala.collection.Seq<Attribute> output();

    scala.collection.Seq<SortOrder> outputOrdering();

    scala.collection.Seq<RDD<InternalRow>> inputRDDs();
  }
}
