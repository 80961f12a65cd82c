import java.io.StringReader;
import java.net.URI;
import java.net.http.*;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.nio.file.*;
import java.security.KeyFactory;
import java.security.spec.PKCS8EncodedKeySpec;
import java.text.NumberFormat;
import java.time.*;
import java.time.format.DateTimeFormatter;
import java.util.*;
import java.util.concurrent.*;
import javax.crypto.Cipher;
import javax.crypto.spec.SecretKeySpec;
import javax.xml.XMLConstants;
import javax.xml.transform.stream.StreamSource;
import javax.xml.validation.*;

/** Failures in an insurer's Java workers. */
public class Causes {
    enum Peril { FIRE, FLOOD }

    enum Stage { OPEN, SETTLED }

    record Party(String name, String iban) {}

    record Claim(String id, Party insurer, Party garage) {}

    static final String XSD = """
        <schema xmlns="http://www.w3.org/2001/XMLSchema"><element name="claim"><complexType>
          <sequence><element name="holder" type="string"/></sequence>
          <attribute name="paid" type="decimal"/><attribute name="on" type="date"/>
        </complexType></element></schema>""";

    static Object fail(Exception error) throws Exception {
        throw error;
    }

    static Object validate(String attributes, String children) throws Exception {
        var factory = SchemaFactory.newInstance(XMLConstants.W3C_XML_SCHEMA_NS_URI);
        var validator = factory.newSchema(new StreamSource(new StringReader(XSD))).newValidator();
        var xml = "<claim " + attributes + ">" + children + "</claim>";
        validator.validate(new StreamSource(new StringReader(xml)));
        return xml;
    }

    static Object decrypt(byte[] sealed) throws Exception {
        var cipher = Cipher.getInstance("AES");
        cipher.init(Cipher.DECRYPT_MODE, new SecretKeySpec(new byte[16], "AES"));
        return cipher.doFinal(sealed);
    }

    static Object clear(Path folder, String file) throws Exception {
        Files.writeString(Files.createDirectories(folder).resolve(file), file);
        return Files.deleteIfExists(folder);
    }

    static Object download(String port, String how, String path) throws Exception {
        var url = URI.create("http://127.0.0.1:" + port + path).toURL();
        var connection = url.openConnection(java.net.Proxy.NO_PROXY);
        connection.setRequestProperty("X-Fail", how);
        connection.setReadTimeout(how.equals("stall") ? 20 : 5000);
        return connection.getInputStream();
    }

    static Object async(Runnable work) {
        return CompletableFuture.runAsync(work).join();
    }

    static Map<String, Cause> causes(String folder, String port, String closed) {
        var all = new LinkedHashMap<String, Cause>();
        all.put("peril added upstream", d -> Peril.valueOf("HAIL"));
        all.put("stage in lower case",
            d -> Stage.valueOf(d.name().length() % 2 == 0 ? "open" : "settled"));
        all.put("claim without insurer", d -> new Claim(d.id(), null, null).insurer().iban());
        all.put("claim without garage", d -> new Claim(d.id(), null, null).garage().iban());
        all.put("long where a double is read",
            d -> Double.valueOf((Double) (Object) Long.valueOf("" + d.number())).intValue());
        all.put("amount with a currency in front",
            d -> NumberFormat.getInstance(Locale.US).parse("EUR " + d.number()));
        all.put("town as a currency", d -> Currency.getInstance(d.city()));
        all.put("epoch as a timestamp", d -> OffsetDateTime.parse("17" + d.number()));
        all.put("month in another language", d -> LocalDate.parse(
            (10 + d.name().length()) + " " + List.of("mai", "okt", "des").get(d.text().length() % 3)
                + " 2026",
            DateTimeFormatter.ofPattern("d MMM yyyy", Locale.US)));
        all.put("fixed-width line too short", d -> (d.id() + d.name()).substring(80, 92));
        all.put("paid is no decimal in xml",
            d -> validate("paid='" + d.number() + ",00'", "<holder/>"));
        all.put("date is no date in xml", d -> validate("on='" + d.number() + "/26'", "<holder/>"));
        all.put("holder left out of xml", d -> validate("paid='" + d.number() + "'", ""));
        all.put("witness unknown to the schema",
            d -> validate("", "<holder/><witness>" + d.name() + "</witness>"));
        all.put("html entity in xml",
            d -> validate("", "<holder>" + d.name() + "&nbsp;" + d.city() + "</holder>"));
        all.put("latin-1 letter", d -> StandardCharsets.UTF_8.newDecoder().decode(
            ByteBuffer.wrap((d.name() + " café " + d.text()).getBytes("ISO-8859-1"))));
        all.put("ciphertext cut short", d -> decrypt(Arrays.copyOf(d.text().getBytes(), 21)));
        all.put("pem given as der", d -> KeyFactory.getInstance("RSA").generatePrivate(
            new PKCS8EncodedKeySpec(("-----BEGIN " + d.id()).getBytes())));
        all.put("work folder not empty", d -> clear(Path.of(folder, "work", d.slug()), d.word()));
        all.put("estimate not found",
            d -> download(port, "404", "/estimates/" + d.slug() + "/" + d.id()));
        all.put("estimates forbidden",
            d -> download(port, "403", "/estimates/" + d.slug() + "/" + d.id()));
        all.put("estimates broken",
            d -> download(port, "500", "/estimates/" + d.slug() + "/" + d.id()));
        all.put("estimates too slow", d -> download(port, "stall", "/estimates/" + d.id()));
        all.put("restricted header",
            d -> HttpRequest.newBuilder().header("Content-Length", "" + d.number()));
        all.put("no adjuster free", d -> async(() -> {
            throw new IllegalStateException("No adjuster available in " + d.city());
        }));
        all.put("no tow truck free", d -> async(() -> {
            throw new IllegalStateException("No tow truck available in " + d.city());
        }));
        all.put("payee fails the bank check", d -> fail(new IllegalArgumentException(
            "Account check failed for " + new Party(d.name(), "NO" + d.number()))));
        all.put("settled claim reopened", d -> fail(new IllegalStateException(
            "Claim " + d.id() + " cannot go from SETTLED to OPEN")));
        all.put("declined claim paid", d -> fail(new IllegalStateException(
            "Claim " + d.id() + " cannot go from DECLINED to PAID")));
        return all;
    }
}
