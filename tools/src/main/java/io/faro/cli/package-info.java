/** The commands of faro.jar. Internal. */
package io.faro.cli;
