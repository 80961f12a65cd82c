// Failures of Java.
import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.*;
import java.math.BigDecimal;
import java.net.*;
import java.nio.file.*;
import java.time.*;
import java.time.format.DateTimeFormatter;
import java.util.*;
import java.util.concurrent.*;
import java.util.regex.Pattern;
import java.util.stream.*;

public class Causes {
  record Stay(String id, String guest, Integer room) {}
  record Slip(String id, String name, BigDecimal net) {}
  enum Speed { SLOW, FAST }
  enum Contract { FIXED, OPEN }

  static String coupon;
  static List<String> lines;

  static Cause wrapped(Cause cause) {
    return d -> {
      try { cause.provoke(d); } catch (Exception e) { throw new RuntimeException("Listener failed", e); }
    };
  }

  static Cause inFuture(Cause cause) {
    return d -> {
      var task = new FutureTask<>(() -> { cause.provoke(d); return 0; });
      task.run();
      task.get();
    };
  }

  static Cause reflected(Cause cause) {
    return d -> Cause.class.getMethod("provoke", Data.class).invoke(cause, d);
  }

  static Cause get(String host, String port, String how) {
    // The loopback server is the proxy, so the host is never looked up.
    var proxy = new Proxy(Proxy.Type.HTTP, new InetSocketAddress("127.0.0.1", Integer.parseInt(port)));
    return d -> {
      var call = new URL("http://" + host + "/accounts/" + d.word() + "/bills").openConnection(proxy);
      call.setRequestProperty("X-Fail", how);
      call.getInputStream().readAllBytes();
    };
  }

  static Cause xml(java.util.function.Function<Data, String> document) {
    return d -> {
      var parser = javax.xml.parsers.DocumentBuilderFactory.newInstance().newDocumentBuilder();
      parser.setErrorHandler(new org.xml.sax.helpers.DefaultHandler());
      parser.parse(new org.xml.sax.InputSource(new StringReader(document.apply(d))));
    };
  }

  static Map<String, Cause> causes(String folder, String port, String closed) {
    var all = new LinkedHashMap<String, Cause>();
    all.put("null coupon", d -> coupon.length());
    all.put("null lines", d -> lines.size());
    all.put("int", d -> Integer.parseInt(d.name()));
    all.put("decimal", d -> new BigDecimal(d.word() + "!"));
    all.put("uuid", d -> UUID.fromString(d.word()));
    all.put("enum", d -> Speed.valueOf(d.word()));
    all.put("date", d -> LocalDate.parse(d.name()));
    all.put("month", d -> LocalDate.of(2020, 12 + d.number(), 1));
    all.put("zone", d -> ZoneId.of("Mars/" + d.word()));
    all.put("index", d -> new ArrayList<>(List.of(d.text().split(" "))).get(d.number() + 9));
    all.put("substring", d -> d.word().substring(d.number() + 20));
    all.put("cast to integer", d -> ((Integer) (Object) d.word()).intValue());
    all.put("cast to list", d -> ((List<?>) (Object) d.word()).size());
    all.put("same key", d -> Stream.of(d.name(), d.city()).collect(Collectors.toMap(e -> d.id(), e -> e)));
    all.put("uri", d -> new URI("http://shop.example/search/" + d.text()));
    all.put("pattern", d -> Pattern.compile("(" + d.word()));
    all.put("base64", d -> Base64.getDecoder().decode(d.text()));
    all.put("no file", d -> Files.readString(Path.of(folder, "in", d.slug() + ".xml")));
    all.put("no file to stream", d -> new FileInputStream(folder + "/in/" + d.id() + ".xml"));
    all.put("no class Driver", d -> Class.forName("org.shop.Driver"));
    all.put("no class Codec", d -> Class.forName("org.shop.Codec"));
    all.put("500 from pay", get("pay.example", port, "500"));
    all.put("503 from pay", get("pay.example", port, "503"));
    all.put("503 from mail", get("mail.example", port, "503"));
    all.put("404 from pay", get("pay.example", port, "404"));
    all.put("refused", get("pay.example", closed, ""));
    all.put("future long", inFuture(d -> Long.parseLong(d.city())));
    all.put("future empty", inFuture(d -> Optional.empty().get()));
    all.put("wrapped by zero", wrapped(d -> BigDecimal.valueOf(d.number()).divide(BigDecimal.ZERO)));
    all.put("wrapped instant", wrapped(d -> Instant.parse(d.text())));
    all.put("wrapped immutable", wrapped(d -> List.of().add(d.id())));
    all.put("wrapped twice", wrapped(inFuture(d -> Files.size(Path.of(folder, "out", d.id())))));
    all.put("reflected overflow", reflected(d -> Math.multiplyExact(d.number(), Integer.MAX_VALUE)));
    all.put("reflected double", reflected(d -> Double.parseDouble(d.city())));
    all.put("null from map", d -> new HashMap<String, String>().get(d.id()).trim());
    all.put("array index", d -> d.text().split(" ")[d.number() + 9].length());
    all.put("capacity", d -> new ArrayList<>(-d.number()));
    all.put("rounding", d -> new BigDecimal(d.number() + ".123").setScale(2));
    all.put("no protocol", d -> new URL("items/" + d.slug()));
    all.put("charset", d -> d.text().getBytes(d.word()));
    all.put("duration", d -> Duration.parse(d.word()));
    all.put("legacy date", d -> new java.text.SimpleDateFormat("yyyy").parse(d.text()));
    all.put("format", d -> String.format("%d", d.name()));
    all.put("same element", d -> Set.of(d.id(), d.id()));
    all.put("changed in a loop", d -> { var l = new ArrayList<>(List.of(d.id())); l.forEach(l::add); });
    all.put("gunzip", d -> new java.util.zip.GZIPInputStream(new ByteArrayInputStream(d.text().getBytes())));
    all.put("copy", d -> Files.copy(Path.of(folder, "scans", d.slug() + ".tiff"), Path.of(folder, d.id())));
    all.put("502 from crm", get("crm.example", port, "502"));
    all.put("future byte", inFuture(d -> Byte.parseByte("" + (d.number() + 200))));
    all.put("wrapped queue", wrapped(d -> new ArrayBlockingQueue<>(1).addAll(List.of(d.id(), d.word()))));
    all.put("wrapped 403", wrapped(get("crm.example", port, "403")));
    all.put("unboxed null", d -> { int n = new HashMap<String, Integer>().get(d.id()); });
    all.put("negative size", d -> Arrays.fill(new int[-d.number()], 0));
    all.put("hex", d -> Integer.parseInt(d.name(), 16));
    all.put("february", d -> LocalDate.of(2001 + d.number() % 999, 2, 30));
    all.put("hour of a date", d -> LocalDate.ofEpochDay(d.number()).get(java.time.temporal.ChronoField.HOUR_OF_DAY));
    all.put("offset", d -> ZoneOffset.of(d.word() + "-standard"));
    all.put("escape", d -> URLDecoder.decode(d.word() + "%", UTF_8));
    all.put("nul in path", d -> Path.of(folder, d.word() + "\0"));
    all.put("no group", d -> d.text().replaceAll(d.word(), "$1"));
    all.put("scanner", d -> new Scanner(d.text()).nextInt());
    all.put("short key", d -> javax.crypto.Cipher.getInstance("AES").init(1, new javax.crypto.spec.SecretKeySpec(d.word().getBytes(), "AES")));
    all.put("stream header", d -> new ObjectInputStream(new ByteArrayInputStream(d.text().getBytes())));
    all.put("no folder to write", d -> new FileWriter(folder + "/reports/" + d.word() + "/" + d.slug() + ".html"));
    all.put("429 from geo", get("geo.example", port, "429"));
    all.put("future range", inFuture(d -> List.of(d.id()).subList(0, d.number())));
    all.put("wrapped underflow", wrapped(d -> java.nio.ByteBuffer.allocate(d.number() % 4).getInt()));
    all.put("reflected period", reflected(d -> Period.parse(d.city())));
    all.put("ip", d -> InetAddress.getByName("[" + d.word() + "]"));
    all.put("locale", d -> new Locale.Builder().setLanguageTag(d.name()));
    all.put("region", d -> ZoneId.of(d.name()));
    all.put("unsigned", d -> Integer.parseUnsignedInt("-" + d.number()));
    all.put("hex digits", d -> HexFormat.of().parseHex("z" + d.word() + "z" + d.word()));
    all.put("pattern letter", d -> java.time.format.DateTimeFormatter.ofPattern("yyyy '" + d.text()));
    all.put("sql date", d -> java.sql.Timestamp.valueOf(d.text()));
    all.put("number format", d -> java.text.NumberFormat.getInstance().parse(d.city() + "?"));
    all.put("message format", d -> java.text.MessageFormat.format("{" + d.word() + "}", 1));
    all.put("same map key", d -> Map.of(d.name(), 1, d.name(), 2));
    all.put("header value", d -> java.net.http.HttpRequest.newBuilder().header("X-Name", d.name() + "\n"));
    all.put("no scheme", d -> java.net.http.HttpRequest.newBuilder(URI.create(d.slug())));
    all.put("charset name", d -> java.nio.charset.Charset.forName(d.name()));
    all.put("no SHA-257", d -> java.security.MessageDigest.getInstance("SHA-257"));
    all.put("no SHA-513", d -> java.security.MessageDigest.getInstance("SHA-513"));
    all.put("no RS256", d -> java.security.Signature.getInstance("RS256"));
    all.put("no HS256", d -> java.security.Signature.getInstance("HS256"));
    all.put("no driver", d -> java.sql.DriverManager.getConnection("jdbc:mysql://db1/shop?user=" + d.word()));
    all.put("no method", d -> d.name().getClass().getMethod("getTotal"));
    all.put("no program", d -> new ProcessBuilder("wkhtmltopdf", d.slug()).start());
    all.put("no zip", d -> new java.util.zip.ZipFile(folder + "/in/" + d.name() + ".zip"));
    all.put("open tag", xml(d -> "<order><name>" + d.name() + "</order>"));
    all.put("bare ampersand", xml(d -> "<name>a&" + d.word() + " b</name>"));
    all.put("text as xml", xml(d -> d.text()));
    all.put("null room", d -> new Stay(d.id(), d.name(), null).room().intValue());
    all.put("required guest", d -> Objects.requireNonNull(null, "guest"));
    all.put("required hotel", d -> Objects.requireNonNull(null, "hotel"));
    all.put("day of week", d -> DayOfWeek.valueOf(d.word().toUpperCase()));
    all.put("date with a time", d -> LocalDate.parse("2030-01-" + (10 + d.number() % 18) + "T10:00"));
    all.put("date without a time", d -> LocalDateTime.from(LocalDate.ofEpochDay(d.number() % 20000)));
    all.put("time of day", d -> LocalTime.of(24 + d.number(), 0));
    all.put("seconds between days", d -> Duration.between(LocalDate.EPOCH, LocalDate.ofEpochDay(d.number())));
    all.put("comma in a price", d -> Double.valueOf(d.number() + ",50"));
    all.put("endless share", d -> BigDecimal.valueOf(d.number() * 3L + 1).divide(BigDecimal.valueOf(3)));
    all.put("guest twice", d -> Stream.of(new Stay(d.id(), d.name(), 1), new Stay(d.id(), d.name(), 2)).collect(Collectors.toMap(Stay::guest, s -> s)));
    all.put("not comparable", d -> new TreeSet<>(List.of(new Stay(d.id(), d.name(), 1))));
    all.put("stream used twice", d -> { var s = Stream.of(d.id()); s.count(); s.count(); });
    all.put("missing argument", d -> String.format("%s for %s", d.name()));
    all.put("space in a query", d -> URI.create("https://pms.example/rooms?guest=" + d.name()));
    all.put("dangling star", d -> d.text().split("*" + d.word()));
    all.put("no folder to list", d -> Files.list(Path.of(folder, "hotels", d.slug())));
    all.put("no file to move", d -> Files.move(Path.of(folder, "bills", d.id() + ".pdf"), Path.of(folder, "sent", d.id() + ".pdf")));
    all.put("no bundle", d -> ResourceBundle.getBundle("mail", Locale.ROOT));
    all.put("pool is shut", d -> { var pool = Executors.newFixedThreadPool(1); pool.shutdown(); pool.submit(d::id); });
    all.put("joined failure", d -> CompletableFuture.supplyAsync(() -> YearMonth.parse(d.text())).join());
    all.put("null net", d -> new Slip(d.id(), d.name(), null).net().negate());
    all.put("null name", d -> new Slip(d.id(), null, null).name().strip());
    all.put("unknown contract", d -> Contract.valueOf(d.text()));
    all.put("fraction as cents", d -> new BigDecimal(d.number() + ".5").longValueExact());
    all.put("too large for an int", d -> Math.toIntExact(d.number() + (1L << 40)));
    all.put("two points", d -> new BigDecimal(d.number() + ".000.50"));
    all.put("no 31st", d -> LocalDate.parse((2000 + d.number() % 99) + "-04-31"));
    all.put("day of year", d -> Year.of(2030).atDay(400 + d.number()));
    all.put("year of an instant", d -> DateTimeFormatter.ISO_DATE.format(Instant.ofEpochSecond(d.number())));
    all.put("no surname", d -> d.word().substring(0, d.word().indexOf(' ')));
    all.put("no match", d -> Pattern.compile("\\d+").matcher(d.name()).group());
    all.put("percent in a format", d -> String.format(d.name() + " gets 5%"));
    all.put("cast a slip", d -> ((Map<?, ?>) (Object) new Slip(d.id(), d.name(), null)).size());
    all.put("not serializable", d -> new ObjectOutputStream(new ByteArrayOutputStream()).writeObject(new Slip(d.id(), d.name(), null)));
    all.put("cut stream", d -> new DataInputStream(new ByteArrayInputStream(new byte[d.number() % 8])).readLong());
    all.put("slip exists", d -> { var p = Path.of(folder, d.name() + ".pdf"); Files.writeString(p, ""); Files.createFile(p); });
    all.put("no export", d -> new FileReader(folder + "/exports/" + d.slug() + "_" + d.number() + ".csv"));
    all.put("bar in a fragment", d -> new URI("https://hr.example/staff#" + d.word() + "|" + d.id()));
    all.put("port too high", d -> new InetSocketAddress(70000 + d.number()));
    all.put("late", d -> new CompletableFuture<>().get(0, TimeUnit.SECONDS));
    all.put("no field", d -> Slip.class.getField("gross"));
    return all;
  }
}
