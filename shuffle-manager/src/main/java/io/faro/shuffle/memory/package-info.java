/** Records that are held as objects in a task's execution memory, and their spills. Internal. */
package io.faro.shuffle.memory;
