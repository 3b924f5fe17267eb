/** One round of dispatch and combine, on any back end. Internal. */
package io.faro.moe.exchange;
