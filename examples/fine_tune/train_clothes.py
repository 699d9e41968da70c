"""Made clothes.tflite, with TensorFlow 2.19: a small network for Fashion-MNIST, quantised to int8."""

import gzip
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf

DATA = Path("/usr/share/datasets/fashion-mnist")

pixels = np.frombuffer(
    gzip.decompress((DATA / "train-images-idx3-ubyte.gz").read_bytes()), np.uint8, offset=16
)
labels = np.frombuffer(
    gzip.decompress((DATA / "train-labels-idx1-ubyte.gz").read_bytes()), np.uint8, offset=8
)
pictures = pixels.reshape(-1, 28, 28, 1).astype(np.float32) / 255

keras.utils.set_random_seed(1)
picture = keras.Input((28, 28, 1), batch_size=None, name="picture")
y = keras.layers.Conv2D(8, 3, 2, "same", activation="relu")(picture)
for filters in 16, 24:
    y = keras.layers.DepthwiseConv2D(3, 2, "same")(y)
    y = keras.layers.Conv2D(filters, 1, activation="relu")(y)
model = keras.Model(
    picture, keras.layers.Dense(10, activation="softmax")(keras.layers.Flatten()(y))
)
model.compile(keras.optimizers.Adam(0.01), "sparse_categorical_crossentropy", metrics=["accuracy"])
model.fit(pictures, labels, batch_size=128, epochs=3, verbose=2)

converter = tf.lite.TFLiteConverter.from_keras_model(model)
converter.optimizations = [tf.lite.Optimize.DEFAULT]
converter.representative_dataset = lambda: ([one[None]] for one in pictures[:500])
converter.inference_input_type = tf.uint8
converter.inference_output_type = tf.int8
Path(__file__).with_name("clothes.tflite").write_bytes(converter.convert())
