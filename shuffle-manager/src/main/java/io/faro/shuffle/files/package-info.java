/** Spark's shuffle files, and a cache of those that are in use. Internal. */
package io.faro.shuffle.files;
