/** Spark's stored formats, written and read without its layers of streams. Internal. */
package io.faro.shuffle.format;
