/** Internal. Blocks of Spark's binary rows, in memory and on disk. */
package io.faro.sql.rows;
