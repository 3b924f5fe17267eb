/** What executors send each other, and its layout. Internal. */
package io.faro.shuffle.protocol;
