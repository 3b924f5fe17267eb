/** The transports that Faro has, by name. Internal. */
package io.faro.transport.registry;
