/** How ranks find each other and move rows, on any back end. Internal. */
package io.faro.moe.exchange;
