/**
 * MoE's settings and its section of the tab. These classes ship in faro.jar, so that a driver or a
 * History Server without faro-moe.jar has them. Internal.
 */
package io.faro.moe.plugin;
