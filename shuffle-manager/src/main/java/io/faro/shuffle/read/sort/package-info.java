/** Sorts a reader's records by key, for any ordering. Internal. */
package io.faro.shuffle.read.sort;
