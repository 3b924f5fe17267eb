/** A task's execution memory, and the records that are held in it as objects. Internal. */
package io.faro.shuffle.memory;
