import ai.vespa.modelintegration.evaluator.OnnxRuntime;
import ai.vespa.models.evaluation.FunctionEvaluator;
import ai.vespa.models.evaluation.Model;
import ai.vespa.models.evaluation.RankProfilesConfigImporter;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.yahoo.config.FileReference;
import com.yahoo.config.application.api.FileRegistry;
import com.yahoo.config.model.api.ValidationParameters;
import com.yahoo.config.model.application.provider.FilesApplicationPackage;
import com.yahoo.config.model.deploy.DeployState;
import com.yahoo.config.model.deploy.TestProperties;
import com.yahoo.filedistribution.fileacquirer.FileAcquirer;
import com.yahoo.schema.derived.RankProfileList;
import com.yahoo.tensor.IndexedTensor;
import com.yahoo.tensor.Tensor;
import com.yahoo.tensor.TensorAddress;
import com.yahoo.tensor.TensorType;
import com.yahoo.vespa.config.search.RankProfilesConfig;
import com.yahoo.vespa.config.search.core.OnnxModelsConfig;
import com.yahoo.vespa.config.search.core.RankingConstantsConfig;
import com.yahoo.vespa.config.search.core.RankingExpressionsConfig;
import com.yahoo.vespa.model.VespaModel;
import com.yahoo.vespa.model.application.validation.Validation;
import com.yahoo.yolean.Exceptions;
import java.io.BufferedReader;
import java.io.File;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.logging.LogManager;

/**
 * Builds application packages as Vespa's config server does, and evaluates the rank profiles that this derives as its
 * container does. Each line of the input is a request in JSON, and gets one line in reply.
 */
public class Evaluate {
    /** A tensor whose axis i is the dimension "d" + i, with the bits of its cells as doubles in row-major order. */
    public record Dense(int[] shape, long[] bits) {}

    public record Request(
            String application, String schema, String profile, Map<String, Dense> features, List<String> functions) {}

    public record Reply(List<Dense> results, String error) {}

    public static void main(String[] arguments) throws IOException {
        LogManager.getLogManager().reset();
        var json = new ObjectMapper();
        var requests = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
        for (String line = requests.readLine(); line != null; line = requests.readLine()) {
            Reply reply;
            try {
                reply = new Reply(evaluate(json.readValue(line, Request.class)), "");
            } catch (Exception | StackOverflowError e) {
                reply = new Reply(null, e.getClass().getSimpleName() + ": " + Exceptions.toMessageString(e));
            }
            System.out.println(json.writeValueAsString(reply));
        }
    }

    static List<Dense> evaluate(Request request) throws Exception {
        var files = new PackageFiles(Path.of(request.application()));
        RankProfileList derived = deploy(files, request.schema());
        Model profile = new RankProfilesConfigImporter(files, OnnxRuntime.testInstance())
                .importFrom(
                        new RankProfilesConfig.Builder().rankprofile(derived.getRankProfilesConfig()).build(),
                        new RankingConstantsConfig.Builder().constant(derived.getConstantsConfig()).build(),
                        new RankingExpressionsConfig.Builder().expression(derived.getExpressionsConfig()).build(),
                        new OnnxModelsConfig.Builder().build())
                .get(request.profile());
        var results = new ArrayList<Dense>();
        for (String function : request.functions()) {
            FunctionEvaluator evaluator = profile.evaluatorOf(function);
            for (String feature : evaluator.function().arguments()) {
                TensorType type = evaluator.function().argumentTypes().get(feature);
                evaluator.bind(feature, tensor(type, request.features().get(feature)));
            }
            results.add(dense(evaluator.evaluate()));
        }
        return results;
    }

    static RankProfileList deploy(PackageFiles files, String schema) throws Exception {
        DeployState state = new DeployState.Builder()
                .applicationPackage(FilesApplicationPackage.fromDir(files.root().toFile(), Map.of()))
                .fileRegistry(files)
                .properties(new TestProperties())
                .deployLogger((level, message) -> {})
                .build();
        var model = new VespaModel(state);
        new Validation().validate(model, new ValidationParameters(), state);
        return model.getSearchClusters().get(0).getDocumentDB(schema).getDerivedConfiguration().getRankProfileList();
    }

    /** Stands for Vespa's distribution of files: a reference is a path in the package. */
    record PackageFiles(Path root) implements FileRegistry, FileAcquirer {
        public FileReference addFile(String path) {
            return new FileReference(path);
        }

        public FileReference addBlob(String name, ByteBuffer blob) {
            var bytes = new byte[blob.remaining()];
            blob.get(bytes);
            try {
                Files.write(root.resolve(name), bytes);
            } catch (IOException e) {
                throw new UncheckedIOException(e);
            }
            return addFile(name);
        }

        public FileReference addUri(String uri) {
            throw new UnsupportedOperationException("an export has only files");
        }

        public List<FileRegistry.Entry> export() {
            return List.of();
        }

        public File waitFor(FileReference reference, long timeout, TimeUnit unit) {
            return root.resolve(reference.value()).toFile();
        }

        public void shutdown() {}
    }

    static Tensor tensor(TensorType type, Dense dense) {
        Tensor.Builder builder = Tensor.Builder.of(type);
        for (int i = 0; i < dense.bits().length; i++) {
            builder.cell(address(type, dense.shape(), i), Double.longBitsToDouble(dense.bits()[i]));
        }
        return builder.build();
    }

    static Dense dense(Tensor tensor) {
        TensorType type = tensor.type();
        var shape = new int[type.rank()];
        for (int axis = 0; axis < shape.length; axis++) {
            int dimension = type.indexOfDimension("d" + axis).orElseThrow();
            shape[axis] = (int) ((IndexedTensor) tensor).dimensionSizes().size(dimension);
        }
        var bits = new long[tensor.sizeAsInt()];
        for (int i = 0; i < bits.length; i++) {
            bits[i] = Double.doubleToLongBits(tensor.get(address(type, shape, i)));
        }
        return new Dense(shape, bits);
    }

    static TensorAddress address(TensorType type, int[] shape, int position) {
        var labels = new long[shape.length];
        for (int axis = shape.length - 1; axis >= 0; axis--) {
            labels[type.indexOfDimension("d" + axis).orElseThrow()] = position % shape[axis];
            position /= shape[axis];
        }
        return TensorAddress.of(labels);
    }
}
