/** The back end that needs no GPU. Internal. */
package io.faro.moe.cpu;
