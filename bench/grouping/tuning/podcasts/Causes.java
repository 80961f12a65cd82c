import java.io.ByteArrayInputStream;
import java.io.StringReader;
import java.math.BigDecimal;
import java.net.HttpURLConnection;
import java.net.Proxy;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.time.Period;
import java.time.ZoneOffset;
import java.time.ZonedDateTime;
import java.time.format.DateTimeFormatter;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import javax.sound.sampled.AudioSystem;
import javax.xml.parsers.SAXParserFactory;
import org.xml.sax.InputSource;
import org.xml.sax.helpers.DefaultHandler;

/** Failures of Java, in workers that import feeds and work out royalties. */
public class Causes {
    enum EpisodeType { FULL, TRAILER }

    enum Category { NEWS, COMEDY }

    record Owner(String email) {}

    record Artwork(String url) {}

    record Feed(String slug, Owner owner, Artwork artwork) {}

    static String pick(Data d, String... choices) {
        return choices[d.number() % choices.length];
    }

    static ZonedDateTime published(Data d) {
        return Instant.ofEpochSecond(1_704_067_200L + d.number() * 7919L % 60_000_000).atZone(ZoneOffset.UTC);
    }

    static void parse(Data d, String item) throws Exception {
        var earlier = "<item/>\n".repeat(d.number() % 300);
        var feed = "<rss><channel>\n" + earlier + "<item>" + item + "</item></channel></rss>";
        var source = new InputSource(new StringReader(feed));
        SAXParserFactory.newInstance().newSAXParser().parse(source, new DefaultHandler());
    }

    static void get(String port, String path, String fail) throws Exception {
        var url = URI.create("http://127.0.0.1:" + port + path).toURL();
        var connection = (HttpURLConnection) url.openConnection(Proxy.NO_PROXY);
        connection.setRequestProperty("X-Fail", fail);
        connection.setReadTimeout(fail.equals("stall") ? 50 : 5000);
        try {
            connection.getInputStream().readAllBytes();
        } finally {
            connection.disconnect();
        }
    }

    static Map<String, Cause> causes(String folder, String port, String closed) {
        var causes = new LinkedHashMap<String, Cause>();
        causes.put("feed without owner", d -> new Feed(d.slug(), null, new Artwork(d.id())).owner().email());
        causes.put("feed without artwork", d -> new Feed(d.slug(), new Owner(d.email()), null).artwork().url());
        causes.put("bonus episode", d -> EpisodeType.valueOf("BONUS"));
        causes.put("category not upper-cased", d -> Category.valueOf(pick(d, "News", "Comedy", "news", "comedy")));
        causes.put("length with separators", d -> Long.parseLong(String.format("%,d", 1000 + d.number())));
        causes.put("ISO date in feed", d ->
            ZonedDateTime.parse(published(d).toString(), DateTimeFormatter.RFC_1123_DATE_TIME));
        causes.put("licence term in words", d -> Period.parse((2 + d.number() % 35) + " months"));
        causes.put("space in audio URL", d -> new URI("https://" + d.word() + ".example/audio/" + d.text() + ".mp3"));
        causes.put("bare ampersand in link", d ->
            parse(d, "<link>https://" + d.word() + ".example/?e=" + d.number() + "&" + pick(d, "ref", "utm_source", "from") + "=rss</link>"));
        causes.put("HTML entity in title", d ->
            parse(d, "<title>" + d.text() + "&" + pick(d, "nbsp", "rsquo", "mdash", "hellip") + ";</title>"));
        causes.put("unclosed HTML in notes", d ->
            parse(d, "<description>" + d.name() + "<" + pick(d, "br", "p", "hr", "li") + ">" + d.text() + "</description>"));
        causes.put("track listed twice", d ->
            Stream.of(d.text(), d.text() + " (reprise)").collect(Collectors.toMap(title -> d.id(), title -> title)));
        causes.put("ad break after last chapter", d -> {
            var chapters = new ArrayList<>(List.of(d.text().split(" ")));
            chapters.get(chapters.size());
        });
        causes.put("royalty split unrounded", d -> BigDecimal.valueOf(d.number() * 3L + 1, 2).divide(BigDecimal.valueOf(3)));
        causes.put("plays as Integer", d -> {
            Map<String, Object> row = Map.of("episode", d.id(), "plays", d.number());
            Long plays = (Long) row.get("plays");
        });
        causes.put("MP3 as WAV", d ->
            AudioSystem.getAudioInputStream(new ByteArrayInputStream(("ID3" + d.text().repeat(100)).getBytes())));
        causes.put("no cue sheet", d -> Files.readString(Path.of(folder, "cues", d.slug(), d.id() + ".csv")));
        causes.put("rights registry forbids", d -> get(port, "/rights/works/" + d.id(), "403"));
        causes.put("rights registry down", d -> get(port, "/rights/works/" + d.id(), "503"));
        causes.put("exchange rates slow", d -> get(port, "/rates/" + published(d).toLocalDate(), "stall"));
        return causes;
    }
}
