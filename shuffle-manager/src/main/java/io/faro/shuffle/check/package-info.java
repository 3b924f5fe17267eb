/** The cluster check. Internal. */
package io.faro.shuffle.check;
