package io.faro.spark.compat;

import scala.xml.Node;

/** A page's method on Spark 3.5 with Scala 2.12. With 2.13's return type, a class gets both. */
interface JavaxPage {
  scala.collection.Seq<Node> render(javax.servlet.http.HttpServletRequest request);
}
