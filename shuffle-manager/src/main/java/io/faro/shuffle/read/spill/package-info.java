/** The files that hold a reader's records when memory is short. Internal. */
package io.faro.shuffle.read.spill;
