/** Records held as objects: their share of the task's memory, and their spills. */
package io.faro.shuffle.heap;
