/** Copies of map outputs on a second executor, so that the loss of one costs no map task. */
package io.faro.shuffle.replica;
