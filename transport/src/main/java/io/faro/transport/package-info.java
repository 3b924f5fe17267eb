/**
 * One-sided reads and writes over registered memory, and small messages. Internal to Faro: this
 * package and those below it may change in any release.
 */
package io.faro.transport;
