/** The transport between processes of one user on one host. Internal to Faro. */
package io.faro.transport.shm;
