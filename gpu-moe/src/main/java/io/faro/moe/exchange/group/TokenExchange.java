package io.faro.moe.exchange.group;

import io.faro.transport.Secret;
import java.io.IOException;
import java.math.BigInteger;
import java.security.GeneralSecurityException;
import java.security.KeyFactory;
import java.security.KeyPair;
import java.security.KeyPairGenerator;
import java.security.spec.X509EncodedKeySpec;
import java.util.HexFormat;
import java.util.List;
import javax.crypto.KeyAgreement;

/**
 * Gives all ranks rank 0's random token, by X25519 key agreement. So it is of no use to read what
 * the ranks tell each other.
 */
final class TokenExchange {
  private static final String CURVE = "X25519";

  private final KeyPair own;

  TokenExchange() {
    try {
      own = KeyPairGenerator.getInstance(CURVE).generateKeyPair();
    } catch (GeneralSecurityException e) {
      throw new IllegalStateException("This JVM has no " + CURVE, e);
    }
  }

  String publicKey() {
    return HexFormat.of().formatHex(own.getPublic().getEncoded());
  }

  /** All ranks call it together. {@code ranks} are their public keys. */
  String token(ExchangeOptions.AllGather allGather, int ownRank, List<String> ranks)
      throws IOException {
    BigInteger drawn = new BigInteger(1, Secret.nonce());
    List<String> masked =
        SetUpSteps.together(
                allGather,
                () ->
                    ownRank == 0
                        ? ranks.stream().map(rank -> drawn.xor(maskWith(rank)).toString()).toList()
                        : List.of())
            .get(0);
    return new BigInteger(masked.get(ownRank)).xor(maskWith(ranks.get(0))).toString();
  }

  private BigInteger maskWith(String otherKey) {
    try {
      KeyAgreement agreement = KeyAgreement.getInstance(CURVE);
      agreement.init(own.getPrivate());
      agreement.doPhase(
          KeyFactory.getInstance(CURVE)
              .generatePublic(new X509EncodedKeySpec(HexFormat.of().parseHex(otherKey))),
          true);
      return new BigInteger(
          1, new Secret(HexFormat.of().formatHex(agreement.generateSecret())).deriveKey(0));
    } catch (GeneralSecurityException e) {
      throw new IllegalArgumentException("A rank's public key is damaged", e);
    }
  }
}
