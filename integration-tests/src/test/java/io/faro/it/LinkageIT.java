package io.faro.it;

import static org.assertj.core.api.Assertions.assertThat;

import io.faro.harness.SparkHome;
import io.faro.harness.Workspace;
import java.io.IOException;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.jar.JarEntry;
import java.util.jar.JarFile;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.commons.lang3.ClassUtils;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.objectweb.asm.ClassReader;
import org.objectweb.asm.ClassVisitor;
import org.objectweb.asm.Handle;
import org.objectweb.asm.MethodVisitor;
import org.objectweb.asm.Opcodes;
import org.objectweb.asm.Type;

/**
 * The jars are compiled against one Spark. Every member that they name must exist in the others.
 */
@Tag("cluster")
class LinkageIT {
  /** Loaded only where Spark has what it names. */
  private static final Set<String> GUARDED =
      Set.of(
          "io/faro/spark/compat/RowChecksums$Present.class",
          "io/faro/spark/compat/UiTab$Page.class");

  private record Member(String owner, String name, String descriptor) {}

  @ParameterizedTest
  @ValueSource(strings = {SparkHome.OLDEST, "4.0.5", "4.1.4", "4.2.1", SparkHome.NEWEST})
  void everyReferenceResolves(String version) throws Exception {
    Set<Member> members = references(Workspace.faroJar());
    members.addAll(references(Workspace.moeJar()));
    assertThat(members)
        .anyMatch(member -> member.owner().startsWith("org/apache/spark/"))
        .anyMatch(member -> member.owner().startsWith("scala/"));
    try (URLClassLoader loader = faroOn(version)) {
      assertThat(members.stream().filter(member -> !resolves(member, loader))).isEmpty();
    }
  }

  /**
   * A method that names a {@code Seq} has another descriptor in Scala 2.12. Without a twin for
   * that, Spark would call its own method in silence.
   */
  @ParameterizedTest
  @ValueSource(strings = {SparkHome.OLDEST, "4.0.5", "4.1.4", "4.2.1", SparkHome.NEWEST})
  void everyOverrideOfAnOwnNodeIsReached(String version) throws Exception {
    try (URLClassLoader compiled = faroOn(SparkHome.NEWEST);
        URLClassLoader running = faroOn(version);
        JarFile jar = new JarFile(Workspace.faroJar().toFile())) {
      List<String> checked = new ArrayList<>();
      List<String> missed = new ArrayList<>();
      for (JarEntry entry :
          jar.stream().filter(each -> each.getName().matches("io/faro/sql/.*\\.class")).toList()) {
        String name = entry.getName().replace(".class", "").replace('/', '.');
        Class<?> node = Class.forName(name, false, running);
        Set<String> overridden = keys(methods(Class.forName(name, false, compiled), false));
        overridden.retainAll(keys(methods(node, true)));
        Set<String> reached =
            methods(node, true).stream().map(LinkageIT::exact).collect(Collectors.toSet());
        for (String key : overridden) {
          List<Method> sparks =
              methods(node, false).stream().filter(method -> key(method).equals(key)).toList();
          checked.add(node.getSimpleName() + "." + key);
          if (sparks.isEmpty()
              || !reached.containsAll(sparks.stream().map(LinkageIT::exact).toList())) {
            missed.add(node.getSimpleName() + "." + key);
          }
        }
      }
      assertThat(checked).contains("FaroJoinFilterExec.outputOrdering[]", "MayJoin.children[]");
      assertThat(missed).isEmpty();
    }
  }

  /**
   * Those that Faro's classes and interfaces in a hierarchy declare, or those that the others do.
   */
  private static List<Method> methods(Class<?> type, boolean own) {
    return Stream.of(
            List.<Class<?>>of(type),
            ClassUtils.getAllSuperclasses(type),
            ClassUtils.getAllInterfaces(type))
        .flatMap(List::stream)
        .filter(each -> each.getName().startsWith("io.faro.") == own)
        .flatMap(each -> Stream.of(each.getDeclaredMethods()))
        .filter(method -> (method.getModifiers() & (Modifier.STATIC | Modifier.PRIVATE)) == 0)
        // A bridge calls the method that it stands for, and an abstract method of Faro's is no
        // code.
        .filter(method -> own ? !Modifier.isAbstract(method.getModifiers()) : !method.isBridge())
        .toList();
  }

  private static Set<String> keys(List<Method> methods) {
    return methods.stream().map(LinkageIT::key).collect(Collectors.toCollection(TreeSet::new));
  }

  /** It is the same in both Scalas. */
  private static String key(Method method) {
    return method.getName()
        + Stream.of(method.getParameterTypes()).map(Class::getSimpleName).toList();
  }

  private static String exact(Method method) {
    return method.getName() + Type.getMethodDescriptor(method);
  }

  private static URLClassLoader faroOn(String version) throws IOException {
    List<URL> jars =
        new ArrayList<>(
            List.of(Workspace.faroJar().toUri().toURL(), Workspace.moeJar().toUri().toURL()));
    try (Stream<Path> files = Files.list(SparkHome.ofVersion(version).folder().resolve("jars"))) {
      for (Path jar : files.toList()) {
        jars.add(jar.toUri().toURL());
      }
    }
    return new URLClassLoader(jars.toArray(URL[]::new), ClassLoader.getPlatformClassLoader());
  }

  private static Set<Member> references(Path file) throws IOException {
    Set<Member> members = new HashSet<>();
    MethodVisitor collector =
        new MethodVisitor(Opcodes.ASM9) {
          @Override
          public void visitMethodInsn(
              int opcode, String owner, String name, String descriptor, boolean isInterface) {
            members.add(new Member(owner, name, descriptor));
          }

          @Override
          public void visitFieldInsn(int opcode, String owner, String name, String descriptor) {
            members.add(new Member(owner, name, descriptor));
          }

          @Override
          public void visitInvokeDynamicInsn(
              String name, String descriptor, Handle bootstrap, Object... arguments) {
            for (Object argument : arguments) {
              if (argument instanceof Handle target) {
                members.add(new Member(target.getOwner(), target.getName(), target.getDesc()));
              }
            }
          }
        };
    try (JarFile jar = new JarFile(file.toFile())) {
      for (JarEntry entry :
          jar.stream()
              .filter(
                  each ->
                      each.getName().matches("io/faro/.*\\.class")
                          && !GUARDED.contains(each.getName()))
              .toList()) {
        new ClassReader(jar.getInputStream(entry))
            .accept(
                new ClassVisitor(Opcodes.ASM9) {
                  @Override
                  public MethodVisitor visitMethod(
                      int access,
                      String name,
                      String descriptor,
                      String signature,
                      String[] exceptions) {
                    return collector;
                  }
                },
                0);
      }
    }
    members.removeIf(
        member ->
            member.owner().matches("java/.*|\\[.*") || GUARDED.contains(member.owner() + ".class"));
    return members;
  }

  private static boolean resolves(Member member, ClassLoader loader) {
    try {
      return declares(Class.forName(member.owner().replace('/', '.'), false, loader), member);
    } catch (ClassNotFoundException | LinkageError e) {
      return false;
    }
  }

  private static boolean declares(Class<?> type, Member member) {
    if (member.name().equals("<init>")) {
      return Stream.of(type.getDeclaredConstructors())
          .anyMatch(each -> Type.getConstructorDescriptor(each).equals(member.descriptor()));
    }
    return Stream.of(type.getDeclaredMethods())
            .anyMatch(
                each ->
                    each.getName().equals(member.name())
                        && Type.getMethodDescriptor(each).equals(member.descriptor()))
        || Stream.of(type.getDeclaredFields())
            .anyMatch(
                each ->
                    each.getName().equals(member.name())
                        && Type.getDescriptor(each.getType()).equals(member.descriptor()))
        || Stream.concat(
                Stream.ofNullable(type.isInterface() ? Object.class : type.getSuperclass()),
                Stream.of(type.getInterfaces()))
            .anyMatch(parent -> declares(parent, member));
  }
}
