/** Records held as objects: their share of the task's memory, and their spills. Internal. */
package io.faro.shuffle.heap;
