/** A task's execution memory, for the writer, the reader and SQL operators. Internal. */
package io.faro.spark.memory;
