/** Internal. The parts of Catalyst whose signatures differ between Spark's or Scala's versions. */
package io.faro.sql.compat;
