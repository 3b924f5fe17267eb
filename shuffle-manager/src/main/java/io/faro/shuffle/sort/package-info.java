/** Sorts records by key, for any ordering. Internal. */
package io.faro.shuffle.sort;
