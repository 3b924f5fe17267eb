/** Internal. The radix sort of RDDs and of SQL. */
package io.faro.spark.sort;
