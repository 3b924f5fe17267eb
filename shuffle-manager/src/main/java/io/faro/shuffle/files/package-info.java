/** Spark's shuffle files, mapped and cached. Internal. */
package io.faro.shuffle.files;
